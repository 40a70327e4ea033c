# A worker's kubeconfig with a ServiceAccount's token. Replace each <PLACEHOLDER>.
apiVersion: v1
kind: Config
current-context: worker
contexts:
  - name: worker
    context: {cluster: worker, user: hub}
clusters:
  - name: worker
    cluster:
      # Host and port, as the hub's Pods reach them.
      server: https://<SERVER>
      # kubectl -n kueue-system get secret kferry-remote-token -o 'jsonpath={.data.ca\.crt}'
      # Paths to files are refused, so everything is given inline.
      certificate-authority-data: <BASE64_CA>
users:
  - name: hub
    user:
      # kubectl -n kueue-system get secret kferry-remote-token -o 'jsonpath={.data.token}' | base64 -d
      token: <TOKEN>
