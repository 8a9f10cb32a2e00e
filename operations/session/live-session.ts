// Apart from `Session`, so that the package's declarations need none of the Kubernetes client's.
import { Connection } from '../kubernetes/connection';
import type { Session } from './session';

export interface LiveSession extends Session {
  readonly connection: Connection;
}
