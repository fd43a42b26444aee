# The context is an app's dist folder. No step runs a program, so any machine can build for any platform.
# A base only has to have `node`, or `deno`, on its PATH.
ARG NODE_BASE=docker.io/library/node:24-slim
ARG DENO_BASE=docker.io/denoland/deno:distroless-2.9.6

# A job's init container runs this image to copy the program into the pod. The program is static, so it needs no base.
FROM scratch AS restart-wrapper
ARG TARGETARCH
COPY --chmod=555 restart-wrapper-${TARGETARCH} /restart-wrapper
USER 65532:65532
ENTRYPOINT ["/restart-wrapper"]

FROM ${DENO_BASE} AS deno
COPY --chmod=555 main.js /app/main.mjs
ENV DENO_NO_UPDATE_CHECK=1
USER 65532:65532

# An ENTRYPOINT cannot use a build argument, so each app has its own stage. A test compares these with docs/deno.md.
FROM deno AS deno-training-operator
ENTRYPOINT ["deno", "run", "--no-prompt", "--ignore-env", "--allow-sys=hostname", \
  "--allow-env=HOME,USERPROFILE,KUBECONFIG,KUBERNETES_SERVICE_*,HTTPS_PROXY,HTTP_PROXY,NO_PROXY,https_proxy,http_proxy,no_proxy", \
  "--allow-env=KUBEFLOW_NAMESPACE,MY_POD_NAMESPACE,CUSTOM_CLUSTER_DOMAIN", \
  "--allow-read=/var/run/secrets/kubernetes.io/serviceaccount,/etc/muster,/etc/config/initContainer.yaml", \
  "--allow-net", "/app/main.mjs"]

FROM deno AS deno-trainjob-operator
ENTRYPOINT ["deno", "run", "--no-prompt", "--ignore-env", "--allow-sys=hostname", \
  "--allow-env=HOME,USERPROFILE,KUBECONFIG,KUBERNETES_SERVICE_*,HTTPS_PROXY,HTTP_PROXY,NO_PROXY,https_proxy,http_proxy,no_proxy", \
  "--allow-read=/var/run/secrets/kubernetes.io/serviceaccount,/etc/muster", \
  "--allow-net", "/app/main.mjs"]

FROM deno AS deno-rss-operator
ENTRYPOINT ["deno", "run", "--no-prompt", "--ignore-env", "--allow-sys=hostname", \
  "--allow-env=HOME,USERPROFILE,KUBECONFIG,KUBERNETES_SERVICE_*,HTTPS_PROXY,HTTP_PROXY,NO_PROXY,https_proxy,http_proxy,no_proxy", \
  "--allow-env=POD_NAMESPACE", \
  "--allow-read=/var/run/secrets/kubernetes.io/serviceaccount,/etc/muster", \
  "--allow-net", "/app/main.mjs"]

FROM deno AS deno-webhook-server
ENTRYPOINT ["deno", "run", "--no-prompt", "--ignore-env", "--allow-sys=hostname", \
  "--allow-env=HOME,USERPROFILE,KUBECONFIG,KUBERNETES_SERVICE_*,HTTPS_PROXY,HTTP_PROXY,NO_PROXY,https_proxy,http_proxy,no_proxy", \
  "--allow-env=POD_NAMESPACE,MY_POD_NAMESPACE", \
  "--allow-read=/var/run/secrets/kubernetes.io/serviceaccount,/etc/muster", \
  "--allow-net", "/app/main.mjs"]

# These V8 flags trade a little CPU time for much less memory: see docs/performance.md. NODE_OPTIONS accepts only
# the first. A test checks that they are the ones in src/build-command.ts, which the benchmark uses. The stage repeats
# the one below and does not build on it, because buildah would add an empty layer.
FROM ${NODE_BASE} AS node-training-operator
COPY --chmod=555 main.js /app/main.mjs
USER 65532:65532
ENTRYPOINT ["node", "--max-semi-space-size=8", "--no-parallel-scavenge", "--heap-growing-percent=20", "/app/main.mjs"]

# Its young generation is half as large, which costs it no CPU time.
FROM ${NODE_BASE} AS node-trainjob-operator
COPY --chmod=555 main.js /app/main.mjs
USER 65532:65532
ENTRYPOINT ["node", "--max-semi-space-size=4", "--no-parallel-scavenge", "--heap-growing-percent=20", "/app/main.mjs"]

FROM ${NODE_BASE} AS node
# With no package.json beside it, only this extension makes it a module.
COPY --chmod=555 main.js /app/main.mjs
# A numeric user, so that the kubelet can tell that it is not root.
USER 65532:65532
ENTRYPOINT ["node", "/app/main.mjs"]
