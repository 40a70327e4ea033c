# shellcheck shell=bash
# Certificates and kubeconfigs. Each cluster has its own CA, so a credential works on one only.

make_key() {
  openssl ecparam -name prime256v1 -genkey -noout -out "$1"
}

# make_certificate CLUSTER NAME SUBJECT OPENSSL_ARGUMENT...
make_certificate() {
  local file=$DIR/$1/$2
  make_key "$file.key"
  openssl req -config /dev/null -x509 -days 365 -key "$file.key" -out "$file.crt" -subj "$3" \
    -addext subjectKeyIdentifier=hash "${@:4}"
}

make_credentials() {
  local cluster=$1 folder=$DIR/$1
  local signed=(-CA "$folder/ca.crt" -CAkey "$folder/ca.key" -addext "keyUsage=critical,digitalSignature")
  make_certificate "$cluster" ca "/CN=kferry-sandbox-$cluster" \
    -addext basicConstraints=critical,CA:TRUE -addext keyUsage=critical,keyCertSign
  make_certificate "$cluster" server /CN=server "${signed[@]}" \
    -addext subjectAltName=IP:127.0.0.1,DNS:localhost -addext extendedKeyUsage=serverAuth,clientAuth
  make_certificate "$cluster" admin /O=system:masters/CN=admin "${signed[@]}" -addext extendedKeyUsage=clientAuth
  # The API server shows this one to aggregated APIs.
  make_certificate "$cluster" proxy-ca "/CN=kferry-sandbox-$cluster-proxy" \
    -addext basicConstraints=critical,CA:TRUE -addext keyUsage=critical,keyCertSign
  make_certificate "$cluster" proxy /CN=front-proxy-client -CA "$folder/proxy-ca.crt" -CAkey "$folder/proxy-ca.key" \
    -addext extendedKeyUsage=clientAuth
  make_key "$folder/service-accounts.key"
  print_kubeconfig "" "$cluster" >"$folder/admin.kubeconfig"
  # The hub's admission knows Kubernetes' controllers by this name.
  make_certificate "$cluster" controllers /O=system:masters/CN=system:kube-controller-manager \
    "${signed[@]}" -addext extendedKeyUsage=clientAuth
  CERTIFICATE=controllers print_kubeconfig "" "$cluster" >"$folder/controllers.kubeconfig"
}

# print_kubeconfig TOKEN CLUSTER... gives each cluster a context, the first being the current one.
# With an empty TOKEN, the user is that cluster's admin, or the one that $CERTIFICATE names.
print_kubeconfig() {
  local token=$1 cluster
  shift
  printf '%s\n' "apiVersion: v1" "kind: Config" "current-context: $1" "contexts:"
  for cluster; do
    printf '%s\n' "- name: $cluster" "  context:" "    cluster: $cluster" "    user: $cluster"
  done
  echo "clusters:"
  for cluster; do
    printf '%s\n' "- name: $cluster" "  cluster:" \
      "    server: https://127.0.0.1:$(port "$cluster" apiserver)" \
      "    certificate-authority-data: $(base64 -w0 "$DIR/$cluster/ca.crt")"
  done
  echo "users:"
  for cluster; do
    printf '%s\n' "- name: $cluster" "  user:"
    if [[ $token ]]; then
      echo "    token: $token"
    else
      echo "    client-certificate-data: $(base64 -w0 "$DIR/$cluster/${CERTIFICATE:-admin}.crt")"
      echo "    client-key-data: $(base64 -w0 "$DIR/$cluster/${CERTIFICATE:-admin}.key")"
    fi
  done
}
