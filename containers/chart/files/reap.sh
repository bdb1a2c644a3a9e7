# Marks, unmarks and deletes hive-launch's claims in $NAMESPACE. The mark is a time in seconds since 1970.
# shellcheck shell=sh
set -eu
mark=hive-launch/unreferenced-since
now=$(date +%s)

# A listing that fails ends the script. Claims come first, and each change is tied to the version listed here, so
# a claim that is taken up meanwhile is left alone. The mark is quoted, since it could hold anything.
claims=$(kubectl get persistentvolumeclaims -n "$NAMESPACE" -l app.kubernetes.io/managed-by=hive-launch -o go-template='
  {{- range .items}}{{with .metadata}}{{if not .deletionTimestamp}}{{.name}} {{.resourceVersion}} {{with .annotations}}
  {{- with index . "'$mark'"}}{{printf "%q" .}}{{end}}{{end}}{{"\n"}}{{end}}{{end}}{{end}}')
used=$(kubectl get pods -n "$NAMESPACE" -o go-template='
  {{- range .items}}{{range .spec.volumes}}{{with .persistentVolumeClaim}} {{.claimName}} {{end}}{{end}}{{end}}')

annotate() { kubectl annotate persistentvolumeclaim "$name" -n "$NAMESPACE" --overwrite --resource-version "$version" "$1"; }

delete() {
  printf '{"apiVersion": "v1", "kind": "DeleteOptions", "preconditions": {"resourceVersion": "%s"}}' "$version" |
    kubectl delete --raw "/api/v1/namespaces/$NAMESPACE/persistentvolumeclaims/$name" -f - >/dev/null &&
    echo "persistentvolumeclaim/$name deleted"
}

reap() {
  case $used in *" $name "*)
    [ -z "$since" ] || annotate "$mark-"
    return
  esac
  since=${since#\"}
  since=${since%\"}
  case $since in
    '' | 0* | *[!0-9]* | ????????????*) annotate "$mark=$now" ;;
    *) [ $((now - since)) -le "$TTL_SECONDS" ] || delete ;;
  esac
}

printf '%s\n' "$claims" | {
  status=0
  while read -r name version since; do
    [ -z "$name" ] || reap </dev/null || status=1
  done
  exit $status
}
