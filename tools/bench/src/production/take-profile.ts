import { muster } from '../contenders/operators.ts';
import { withScope } from '../env/bench-env.ts';
import { profileOperator } from '../measure/profile-operator.ts';
import type { ProfileSummary } from '../report/profile.ts';
import { expectedNamesOf, type JobParams } from '../work/jobs.ts';
import { submit } from '../work/writes.ts';
import { asInChart } from './contenders.ts';
import { measureInProduction } from './measure-production.ts';
import { startProductionEnv } from './production-env.ts';

export function takeProfile(
  jobs: readonly JobParams[],
  file: string,
  signal: AbortSignal,
): Promise<ProfileSummary> {
  return withScope(signal, (scope) =>
    profileOperator(file, async (runtime, onBegin) => {
      const { account, start } = await asInChart(muster, { runtime });
      const env = await startProductionEnv(account, scope);
      const operator = await start(env.forContender, scope);
      const begin = () => {
        onBegin();
        return submit(env.direct.client, jobs, signal);
      };
      await measureInProduction(env, { ...operator, begin }, expectedNamesOf(jobs), scope);
      return operator;
    }),
  );
}
