# Written by `npm run generate -w tools/chart`. Do not edit.

- {"kind":"TFJob","group":"kubeflow.org","version":"v1","plural":"tfjobs"}
- {"kind":"PyTorchJob","group":"kubeflow.org","version":"v1","plural":"pytorchjobs"}
- {"kind":"XGBoostJob","group":"kubeflow.org","version":"v1","plural":"xgboostjobs"}
- {"kind":"PaddleJob","group":"kubeflow.org","version":"v1","plural":"paddlejobs"}
- {"kind":"JAXJob","group":"kubeflow.org","version":"v1","plural":"jaxjobs"}
- {"kind":"MPIJob","group":"kubeflow.org","version":"v1","plural":"mpijobs"}
- {"kind":"MXJob","group":"kubeflow.org","version":"v1","plural":"mxjobs"}
- {"kind":"RemoteShuffleService","group":"uniffle.apache.org","version":"v1alpha1","plural":"remoteshuffleservices"}
- {"kind":"TrainJob","group":"trainer.kubeflow.org","version":"v1alpha1","plural":"trainjobs"}
- {"kind":"TrainingRuntime","group":"trainer.kubeflow.org","version":"v1alpha1","plural":"trainingruntimes"}
- {"kind":"ClusterTrainingRuntime","group":"trainer.kubeflow.org","version":"v1alpha1","plural":"clustertrainingruntimes"}
