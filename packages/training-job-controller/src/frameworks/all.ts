import type { Framework } from '../framework.ts';
import { jax } from './jax.ts';
import { mpi } from './mpi/mpi.ts';
import { mpiV2beta1 } from './mpi-v2beta1/mpi-v2beta1.ts';
import { mxnet } from './mxnet.ts';
import { paddle } from './paddle.ts';
import { pytorch } from './pytorch/pytorch.ts';
import { tensorflow } from './tensorflow.ts';
import { xgboost } from './xgboost.ts';

export { jax, mpi, mpiV2beta1, mxnet, paddle, pytorch, tensorflow, xgboost };

/** One for each of `trainingKinds`. */
export const frameworks: readonly Framework[] = [tensorflow, pytorch, xgboost, paddle, jax, mpi, mxnet];

/** One for each of `trainingKindVersions`. */
export const frameworkVersions: readonly Framework[] = [...frameworks, mpiV2beta1];
