import type { TrainingKind } from '../kind.ts';
import { JAXJob } from './jax.ts';
import { MPIJob } from './mpi.ts';
import { MPIJobV2beta1 } from './mpi-v2beta1.ts';
import { MXJob } from './mxnet.ts';
import { PaddleJob } from './paddle.ts';
import { PyTorchJob } from './pytorch.ts';
import { TFJob } from './tensorflow.ts';
import { XGBoostJob } from './xgboost.ts';

/** One version of each kind, so that their CRDs can be installed together. That of MPIJob is `v1`. */
export const trainingKinds: readonly TrainingKind[] = [
  TFJob,
  PyTorchJob,
  XGBoostJob,
  PaddleJob,
  JAXJob,
  MPIJob,
  MXJob,
];

/** Every version of every kind. A cluster serves at most one version of each. */
export const trainingKindVersions: readonly TrainingKind[] = [...trainingKinds, MPIJobV2beta1];
