export { type Builder, builderOn, type ImageValues, provideAppImages } from './local/images.ts';
export { type App, APPS, type Runtime } from './recipe.ts';
