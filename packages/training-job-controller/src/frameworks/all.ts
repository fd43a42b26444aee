import type { Framework } from '../framework.ts';
import { jax } from './jax.ts';
import { mpi } from './mpi/mpi.ts';
import { mxnet } from './mxnet.ts';
import { paddle } from './paddle.ts';
import { pytorch } from './pytorch/pytorch.ts';
import { tensorflow } from './tensorflow.ts';
import { xgboost } from './xgboost.ts';

export { jax, mpi, mxnet, paddle, pytorch, tensorflow, xgboost };

export const frameworks: readonly Framework[] = [tensorflow, pytorch, xgboost, paddle, jax, mpi, mxnet];
