# Fine-tunes Qwen2.5 1.5B with torchtune, once two initializers have downloaded the data set and the model to a claim.
# Do not rename it: the operator takes the model from the runtime's name.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: ClusterTrainingRuntime
metadata:
  name: torchtune-qwen2.5-1.5b
  labels: { trainer.kubeflow.org/framework: torchtune }
spec:
  mlPolicy:
    numNodes: 1
    torch: {}
  template:
    spec:
      volumeClaimPolicies:
        - templates:
            - metadata: { name: initializer }
              spec:
                accessModes: [ReadWriteOnce]
                resources: { requests: { storage: 20Gi } }
      replicatedJobs:
        - name: dataset-initializer
          template:
            metadata:
              labels: { trainer.kubeflow.org/trainjob-ancestor-step: dataset-initializer }
            spec:
              template:
                spec:
                  containers:
                    - name: dataset-initializer
                      image: ghcr.io/kubeflow/trainer/dataset-initializer:v2.3.0
                      env: [{ name: STORAGE_URI, value: 'hf://tatsu-lab/alpaca' }]
                      volumeMounts: [{ name: initializer, mountPath: /workspace }]
        - name: model-initializer
          template:
            metadata:
              labels: { trainer.kubeflow.org/trainjob-ancestor-step: model-initializer }
            spec:
              template:
                spec:
                  containers:
                    - name: model-initializer
                      image: ghcr.io/kubeflow/trainer/model-initializer:v2.3.0
                      env: [{ name: STORAGE_URI, value: 'hf://Qwen/Qwen2.5-1.5B-Instruct' }]
                      volumeMounts: [{ name: initializer, mountPath: /workspace }]
        - name: node
          dependsOn:
            - { name: dataset-initializer, status: Complete }
            - { name: model-initializer, status: Complete }
          template:
            metadata:
              labels: { trainer.kubeflow.org/trainjob-ancestor-step: trainer }
            spec:
              template:
                spec:
                  containers:
                    - name: node
                      image: ghcr.io/kubeflow/trainer/torchtune-trainer:v2.3.0
                      resources: { limits: { nvidia.com/gpu: 2 } }
                      volumeMounts: [{ name: initializer, mountPath: /workspace }]
                      command:
                        - tune
                        - run
                        - --rdzv_endpoint=localhost:29500
                        - full_finetune_distributed
                        - --config
                        - qwen2_5/1.5B_full
                        - dataset=torchtune.datasets.instruct_dataset
                        - dataset.source=parquet
                        - dataset.data_dir=/workspace/dataset/data
                        # A job from the SDK replaces the command, and keeps only the paths below.
                        - checkpointer.checkpoint_dir=/workspace/model
                        - output_dir=/workspace/output
                        - tokenizer.path=/workspace/model/vocab.json
                        - tokenizer.merges_file=/workspace/model/merges.txt
