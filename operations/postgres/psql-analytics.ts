import type { ClusterApi, PodRef } from '../cluster/api';
import type { Access, Analytics, Carried, Preparation } from './analytics';
import { runScript } from './analytics-sql';
import { freeze, thaw, WRITER_GRACE_SECONDS } from './freeze';
import { prepareCopy } from './prepare-copy';
import { outputOf } from './psql';

export class PsqlAnalytics implements Analytics {
  constructor(
    private readonly api: ClusterApi,
    private readonly writerGraceSeconds = WRITER_GRACE_SECONDS,
  ) {}

  async databaseSizes(pod: PodRef): Promise<Record<string, number>> {
    const query = `SELECT jsonb_object_agg(datname, pg_database_size(oid))
      FROM pg_database WHERE NOT datistemplate;`;
    const output = outputOf(await runScript(this.api, pod, 'postgres', query), pod);
    return JSON.parse(output) as Record<string, number>;
  }

  prepare(pod: PodRef, preparation: Preparation): Promise<Carried | 'busy'> {
    return prepareCopy(this.api, pod, preparation);
  }

  freeze(pod: PodRef, access: Access, attempt: number): Promise<void> {
    return freeze(this.api, pod, access, attempt, this.writerGraceSeconds);
  }

  thaw(pod: PodRef, access: Access, attempt: number): Promise<void> {
    return thaw(this.api, pod, access, attempt);
  }
}
