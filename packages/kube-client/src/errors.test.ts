import { expect, it } from '@jest/globals';
import { ApiError, ConfigError, mayHaveLanded, TransportError } from './errors.ts';

it.each([
  [new ApiError(500, '', 'etcdserver: request timed out'), true],
  [new ApiError(500, 'ServerTimeout', 'the operation could not be completed'), true],
  [new ApiError(502, '', 'bad gateway'), true],
  [new ApiError(503, 'ServiceUnavailable', 'unavailable'), true],
  [new ApiError(504, 'Timeout', 'the request did not complete'), true],
  [new TransportError('ECONNRESET', true, 'lost the connection'), true],
  [new ApiError(403, 'Forbidden', 'exceeded quota'), false],
  [new ApiError(409, 'AlreadyExists', 'already exists'), false],
  [new ApiError(429, 'TooManyRequests', 'too many requests'), false],
  [new TransportError('ECONNREFUSED', false, 'cannot reach'), false],
  [new ConfigError('no token'), false],
  [new Error('no longer the leader'), false],
])('a write that failed with "%s" may have taken effect: %s', (error, expected) => {
  expect(mayHaveLanded(error)).toBe(expected);
});
