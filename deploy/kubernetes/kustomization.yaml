# openssl rand -hex 32 | kubectl create secret generic segd --from-file=token=/dev/stdin
# kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [deployment.yaml, service.yaml, autoscaler.yaml, disruption-budget.yaml]
images:
  - name: segd
    newName: segd # where you pushed the image
    newTag: 0.2.0
