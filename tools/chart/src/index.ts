export {
  CHART,
  type ChartOptions,
  installChart,
  type Manifest,
  renderChart,
  uninstallChart,
} from './helm.ts';
export { installChartAndWait } from './install-and-wait.ts';
