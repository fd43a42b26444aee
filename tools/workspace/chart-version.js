// For `nx release`: the chart names the images by the apps' version, so its files follow its package.json.
import actions from '@nx/js/src/release/version-actions';

const FILES = ['Chart.yaml', 'plain/muster.generated.yaml'];
const BEFORE_VERSION =
  /^((?:version|appVersion): | +(?:app\.kubernetes\.io\/version: "?|helm\.sh\/chart: muster-|image: "\S+:))\d[^\s"]*/gm;

export default class ChartVersion extends actions.default {
  async updateProjectVersion(tree, version) {
    const paths = FILES.map((file) => `${this.projectGraphNode.data.root}/${file}`);
    for (const path of paths)
      tree.write(
        path,
        tree.read(path, 'utf8').replace(BEFORE_VERSION, (_, key) => key + version),
      );
    return [
      ...(await super.updateProjectVersion(tree, version)),
      `New version ${version} written to ${paths.join(' and ')}`,
    ];
  }
}
