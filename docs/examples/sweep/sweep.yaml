# Three trials, two at a time. The last one fails.
apiVersion: example.com/v1
kind: Sweep
metadata:
  name: batch-size
spec:
  image: busybox
  command: [sh, -c, 'echo batch size $VALUE; test $VALUE -le 64']
  values: ['32', '64', '128']
  parallelism: 2
