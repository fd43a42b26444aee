# The chart's defaults, for the namespace muster-system. Set each newName to where you pushed that image.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - muster.generated.yaml
images:
  - { name: localhost/muster/training-operator, newName: localhost/muster/training-operator }
  - { name: localhost/muster/rss-operator, newName: localhost/muster/rss-operator }
  - { name: localhost/muster/webhook-server, newName: localhost/muster/webhook-server }
