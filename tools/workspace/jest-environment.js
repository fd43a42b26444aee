import { runInContext } from 'node:vm';
import { TestEnvironment } from 'jest-environment-node';

/** Built-ins that no test replaces. `Date` is not among them, because fake timers replace it. */
const BUILT_INS =
  'Array, Boolean, Error, JSON, Map, Math, Number, Object, Promise, Reflect, RegExp, Set, String, Symbol, WeakMap, WeakSet';

/**
 * In jest's Node environment every read of a global goes through a proxy, which costs far more than a call such as
 * `Array.isArray` itself. A top-level `const` of the same name is found before the global object, at no cost.
 */
export default class FastGlobalsEnvironment extends TestEnvironment {
  constructor(config, context) {
    super(config, context);
    runInContext(`const { ${BUILT_INS} } = globalThis;`, this.context);
  }
}
