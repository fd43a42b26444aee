// Which applications a shuffle server holds, and whose they are. This is only displayed, so a failure gives no names
// and is not reported. The polls that decide whether a shuffle server may go are separate from these.

import type { PollSource } from '@muster/controller-runtime';
import { MAX_COORDINATOR_REPLY_BYTES } from './coordinator-polls.ts';
import { type Address, getJson, isFailure } from './http.ts';
import {
  type ApplicationInfo,
  applicationInfosOf,
  labelValuesOf,
  metricsPath,
  soleUserOf,
} from './replies.ts';
import { MAX_SERVER_REPLY_BYTES } from './server-poll.ts';

/** From Uniffle 0.9 this has a sample for each of the applications with the most data, ten by default. */
const LARGEST_APPLICATIONS = 'topN_of_total_data_size_for_app';
const MAX_IDS = 100;
/** What Uniffle's Spark client gives as the user unless `spark.rss.quota.user` is set. */
const NO_USER = 'user';

/** The ids of a shuffle server's applications. */
export const applicationIds: PollSource<Address, readonly string[]> = {
  async read(address, { signal }) {
    const limits = { signal, maxBytes: MAX_SERVER_REPLY_BYTES };
    const reply = await getJson(address, metricsPath(LARGEST_APPLICATIONS), limits);
    return isFailure(reply)
      ? []
      : labelValuesOf(reply.json, LARGEST_APPLICATIONS, 'app_id').slice(0, MAX_IDS);
  },
};

/** What the coordinators know of each application, by its id. One that has just restarted knows no user, so all are asked. */
export const applicationInfos: PollSource<readonly Address[], ReadonlyMap<string, ApplicationInfo>> = {
  async read(coordinators, { signal }) {
    const lists = await Promise.all(coordinators.map((each) => infosAt(each, signal)));
    const known = new Map<string, ApplicationInfo>();
    for (const info of lists.flat()) if (!known.get(info.id)?.user) known.set(info.id, info);
    return known;
  },
};

async function infosAt(coordinator: Address, signal: AbortSignal): Promise<ApplicationInfo[]> {
  const ask = async (path: string): Promise<unknown> => {
    const reply = await getJson(coordinator, path, { signal, maxBytes: MAX_COORDINATOR_REPLY_BYTES });
    return isFailure(reply) ? undefined : reply.json;
  };
  const infos = applicationInfosOf(await ask('/api/app/appInfos'));
  // Uniffle 0.10.0 lists each application's id in place of its user. Its totals by user are right, and they tell whose
  // an application is if one user has all of them.
  const lacksUser = ({ id, user }: ApplicationInfo): boolean => user === id;
  const soleUser = infos.some(lacksUser)
    ? soleUserOf(await ask('/api/app/userTotal'), infos.length)
    : undefined;
  return infos.map((info) => {
    const user = lacksUser(info) ? soleUser : info.user;
    return { ...info, user: user === NO_USER ? undefined : user };
  });
}
