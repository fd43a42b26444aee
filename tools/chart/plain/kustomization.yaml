# The chart's defaults, for the namespace muster-system. Set each newName, and the patch's image, to where you pushed that image.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - muster.generated.yaml
images:
  - { name: localhost/muster/training-operator, newName: localhost/muster/training-operator }
  - { name: localhost/muster/rss-operator, newName: localhost/muster/rss-operator }
  - { name: localhost/muster/webhook-server, newName: localhost/muster/webhook-server }
# `images` does not reach an argument. Of two flags with one name, the operator takes the later.
patches:
  - target: { kind: Deployment, name: muster-training-operator }
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --restart-wrapper-image=localhost/muster/restart-wrapper:0.1.0
