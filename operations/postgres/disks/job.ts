// The CronJob's entry point. The ceilings are on the Clusters, so it needs no environment file.
import * as z from 'zod';
import { WATCH_SECONDS } from '../../../constructs/postgres/disk-growth';
import { parseStored } from '../../../project/files/stored-file';
import type { Session } from '../../session/session';
import { Grower, type Growth, LOOK_SECONDS } from './grow';

const job = z.object({ version: z.literal(1), name: z.string(), namespace: z.string() });

/** Resolves to what its last look found. */
export async function growJob(session: Session, json: string): Promise<Growth> {
  const database = parseStored(json, job, "the CronJob's argument");
  const { clock } = session;
  const end = clock.now().getTime() + WATCH_SECONDS * 1000;
  const grower = new Grower(session);
  for (;;) {
    const growth = await grower.database(database);
    growth.unread.forEach(session.progress);
    if (clock.now().getTime() >= end) return growth;
    await clock.sleep(LOOK_SECONDS);
  }
}
