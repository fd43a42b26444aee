export const KUBERNETES_TYPES: string = '{}';
