import type { Fields } from '../../core/manifest';
import { UserError } from '../../core/problem';
import { parseTime } from '../../core/time';
import type { TableRequest } from '../journal/requests';

/** The flags of `keelson restore` that say what to restore, and how. */
export interface RestoreFlags {
  readonly to?: string;
  readonly backup?: string;
  readonly lsn?: string;
  readonly before?: string;
  readonly point?: string;
  readonly backTo?: string;
  readonly from?: string;
  readonly mode?: string;
  readonly id?: string;
  readonly table?: readonly string[];
  readonly database?: string;
  readonly check?: readonly string[];
  readonly physicalChecks?: string;
  readonly rehearse: boolean;
  readonly snapshots?: boolean;
  readonly pause?: boolean;
  readonly acceptArchiveEnd?: string;
  readonly acceptLoss?: readonly string[];
  readonly continue?: boolean;
  readonly timeout?: number;
}

export interface RestoreRequest {
  /** An entry that may lack its id. Without one, only what the file or the journal has is run. */
  readonly entry?: Fields & { readonly id?: string };
  readonly table?: TableRequest;
  /** Settings for the entry that is run, whichever that is. */
  readonly settings?: Fields;
}

/** The time that `--to` gives, as PostgreSQL writes it. `latest` gives none. */
export function timeOf(to: string): string | undefined {
  if (to === 'latest') return undefined;
  const parsed = parseTime(to);
  if ('fault' in parsed) throw new UserError(`--to: "${to}" ${parsed.fault}`);
  return parsed.time;
}
