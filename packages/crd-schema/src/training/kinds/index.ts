import type { TrainingKind } from '../kind.ts';
import { JAXJob } from './jax.ts';
import { MPIJob } from './mpi.ts';
import { MXJob } from './mxnet.ts';
import { PaddleJob } from './paddle.ts';
import { PyTorchJob } from './pytorch.ts';
import { TFJob } from './tensorflow.ts';
import { XGBoostJob } from './xgboost.ts';

export const trainingKinds: readonly TrainingKind[] = [
  TFJob,
  PyTorchJob,
  XGBoostJob,
  PaddleJob,
  JAXJob,
  MPIJob,
  MXJob,
];
