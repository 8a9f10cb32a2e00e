import type { ClusterApi, PodRef } from '../../kubernetes/api';
import type {
  Access,
  Analytics,
  CopiedSchemas,
  DumpFile,
  DumpRequest,
  Preparation,
} from '../../session/analytics';
import { runScript } from './analytics-sql';
import { dumpSchemas } from './dump-schemas';
import { freeze, LEASE_SECONDS, renewFreeze, thaw, WRITER_GRACE_SECONDS } from './freeze';
import { prepareCopy } from './prepare-copy';
import { outputOf, sqlNames } from './psql';

/** Bytes by name. */
type Sizes = Record<string, number>;

const RENEWALS_PER_LEASE = 9;

export class PsqlAnalytics implements Analytics {
  constructor(
    private readonly api: ClusterApi,
    private readonly writerGraceSeconds = WRITER_GRACE_SECONDS,
    private readonly leaseSeconds = LEASE_SECONDS,
  ) {}

  databaseSizes(pod: PodRef): Promise<Sizes> {
    const query = `SELECT jsonb_object_agg(datname, pg_database_size(oid))
      FROM pg_database WHERE NOT datistemplate;`;
    return this.sizes(pod, 'postgres', query);
  }

  async prepare(pod: PodRef, preparation: Preparation): Promise<CopiedSchemas | 'busy'> {
    const { api, leaseSeconds } = this;
    const { from, attempt } = preparation;
    // If renewals keep failing, the copy thaws, and `keepFrozen` reports that.
    const renew = async (): Promise<unknown> =>
      from && renewFreeze(api, from.pod, preparation, attempt, leaseSeconds).catch(() => false);
    await renew();
    const timer = setInterval(() => void renew(), (leaseSeconds * 1000) / RENEWALS_PER_LEASE);
    return prepareCopy(api, pod, preparation).finally(() => clearInterval(timer));
  }

  freeze(pod: PodRef, access: Access, attempt: number): Promise<boolean> {
    return freeze(this.api, pod, access, attempt, this.writerGraceSeconds, this.leaseSeconds);
  }

  keepFrozen(pod: PodRef, access: Access, attempt: number): Promise<boolean> {
    return renewFreeze(this.api, pod, access, attempt, Infinity);
  }

  thaw(pod: PodRef, access: Access, attempt: number): Promise<void> {
    return thaw(this.api, pod, access, attempt);
  }

  schemaSizes(pod: PodRef, database: string, schemas: readonly string[]): Promise<Sizes> {
    const query = `SELECT coalesce(jsonb_object_agg(nspname, (
      SELECT coalesce(sum(pg_total_relation_size(oid)), 0)
      FROM pg_class WHERE relnamespace = n.oid AND relkind = 'r')), '{}')
    FROM pg_namespace n WHERE nspname = ANY (${sqlNames(schemas)});`;
    return this.sizes(pod, database, query);
  }

  dump(file: DumpFile, request: DumpRequest): Promise<'done' | 'overtaken'> {
    return dumpSchemas(this.api, file, request);
  }

  private async sizes(pod: PodRef, database: string, query: string): Promise<Sizes> {
    return JSON.parse(outputOf(await runScript(this.api, pod, database, query), pod)) as Sizes;
  }
}
