import * as z from 'zod';

const INT32_MAX = 2 ** 31 - 1;

/** An int32 that is not negative. */
export function count(max = INT32_MAX): z.ZodNumber {
  return z.number().min(0).max(max).meta({ type: 'integer', format: 'int32' });
}

/** Any int32. */
export function int32(): z.ZodNumber {
  return z.number().meta({ type: 'integer', format: 'int32' });
}

/** Any int64. */
export function int64(): z.ZodNumber {
  return z.number().meta({ type: 'integer', format: 'int64' });
}

/** An int64 that is not negative. `z.int()` would stop at 2^53, and Kubernetes does not. */
export function longCount(): z.ZodNumber {
  return z.number().min(0).meta({ type: 'integer', format: 'int64' });
}

export function time(): z.ZodString {
  return z.string().meta({ format: 'date-time' });
}

/** A string whose type lists the values that we write, while its schema accepts any string from other writers. */
export function openEnum<Value extends string>(): z.ZodType<Value> {
  return z.custom<Value>((value) => typeof value === 'string').meta({ type: 'string' });
}
