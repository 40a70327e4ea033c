# The kubeconfig of a worker that the hub reaches through a proxy. Replace each <PLACEHOLDER>.
apiVersion: v1
kind: Config
current-context: worker
contexts:
  - name: worker
    context: {cluster: worker, user: hub}
clusters:
  - name: worker
    cluster:
      # Host and port, as the proxy reaches them. TLS runs through the proxy to this server.
      server: https://<SERVER>
      certificate-authority-data: <BASE64_CA>
      # http, https or socks5. A user and password go before the host, percent-encoded: user:password@
      proxy-url: http://<PROXY>
      # Leave this out unless the server's certificate is for another name than the one above.
      tls-server-name: <NAME_IN_CERTIFICATE>
users:
  - name: hub
    user:
      token: <TOKEN>
