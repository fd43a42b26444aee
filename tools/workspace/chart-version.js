// For `nx release`: the chart names the images by the apps' version, so its files follow its package.json. So does
// the operator's default for the wrapper's image.
import actions from '@nx/js/src/release/version-actions';

const FILES = [
  'tools/chart/Chart.yaml',
  'tools/chart/plain/kustomization.yaml',
  'tools/chart/plain/muster.generated.yaml',
  'packages/training-job-controller/src/settings.ts',
  'docs/configuration.md',
];
const BEFORE_VERSION =
  /^((?:version|appVersion): | +(?:app\.kubernetes\.io\/version: "?|helm\.sh\/chart: muster-|image: "\S+:)|.*\/restart-wrapper:)\d[^\s"'`]*/gm;

export default class ChartVersion extends actions.default {
  async updateProjectVersion(tree, version) {
    for (const path of FILES)
      tree.write(
        path,
        tree.read(path, 'utf8').replace(BEFORE_VERSION, (_, key) => key + version),
      );
    return [
      ...(await super.updateProjectVersion(tree, version)),
      `New version ${version} written to ${FILES.join(', ')}`,
    ];
  }
}
