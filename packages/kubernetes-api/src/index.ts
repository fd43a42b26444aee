export { parseDuration } from './duration.ts';
export { formatQuantity, parseQuantity, type Quantity } from './quantity.ts';
export { KUBERNETES_VERSION } from './version.generated.ts';
