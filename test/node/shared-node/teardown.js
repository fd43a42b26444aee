export default () => globalThis.stopSharedNode();
