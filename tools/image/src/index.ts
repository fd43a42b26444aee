export { type Builder, builderOn, type ImageValues, provideAppImages } from './local/images.ts';
export { type App, APPS, nodeFlagsOf, referenceOf, type Runtime } from './build-command.ts';
