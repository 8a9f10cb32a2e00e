// What the clouds have in common: who uses which folder, and what waits for their resources.
import type * as pulumi from '@pulumi/pulumi';
import type { DeclaredReplica } from '../../charts/plans/declared-replica';
import type { Environment } from '../../charts/schema/environment';
import {
  type ArchiveLocation,
  databaseUser,
  ownLocation,
  replicaUser,
  sourceLocation,
  type StoreUser,
} from '../../charts/stores/archive-location';
import { UNIT_NAMES } from '../../charts/units/unit-builder';
import { UserError } from '../../core/problem';

export interface CloudResources {
  /** What must exist before the control plane can reach a webhook. */
  readonly network: pulumi.Resource[];
  /** What else each unit waits for, by its name. */
  readonly byUnit: ReadonlyMap<string, pulumi.Resource[]>;
}

export const NO_CLOUD_RESOURCES: CloudResources = { network: [], byUnit: new Map() };

/** Retention needs the right to delete, so only the bucket can undo a wrong deletion. */
export const KEEP_DELETED_DAYS = 7;
/** A killed backup leaves parts that are billed, and that no listing shows. */
export const KEEP_UPLOADS_DAYS = 7;

/** The clouds' packages are optional, and large. `needs` says what this one is for. */
export function loadPackage(name: string, needs: string): unknown {
  try {
    // eslint-disable-next-line @typescript-eslint/no-require-imports -- only when it is needed
    return require(name);
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    if (code !== 'MODULE_NOT_FOUND' || !message.includes(`'${name}'`)) throw error;
    throw new UserError(
      `target: ${needs} needs ${name}, which is not installed; run "npm install ${name}"`,
    );
  }
}

export interface Grant {
  readonly access: 'write' | 'read';
  readonly location: ArchiveLocation;
  /** The start of every key that it covers. Empty for the whole bucket. */
  readonly prefix: string;
}

/** What the account of a database or a replica writes, and what it only reads. */
export interface Uses {
  readonly unit: string;
  readonly user: StoreUser;
  readonly grants: readonly Grant[];
}

/** For all of a folder, or for one server's archive in it. */
function grant(access: Grant['access'], location?: ArchiveLocation, serverName?: string): Grant[] {
  if (!location) return [];
  // The final slash keeps `orders` out of `orders-eu`.
  const parts = [location.folder, serverName].map((part) => (part ? `${part}/` : ''));
  return [{ access, location, prefix: parts.join('') }];
}

export function usesOf(environment: Environment, replicas: readonly DeclaredReplica[]): Uses[] {
  const ofDatabases = Object.entries(environment.databases).map(([name, { copyOf, standbyOf }]) => {
    const serverName = (copyOf?.archive ?? standbyOf?.archive)?.serverName;
    return {
      unit: UNIT_NAMES.database(name),
      user: databaseUser(environment, name),
      grants: [
        ...grant('write', ownLocation(environment, name)),
        ...grant('read', sourceLocation(environment, name), serverName),
      ],
    };
  });
  const ofReplicas = replicas.map((replica) => {
    const user = replicaUser(environment, replica);
    const serverName = 'archive' in replica.source ? replica.source.archive.serverName : undefined;
    const grants = grant('read', user.locations[0], serverName);
    return { unit: UNIT_NAMES.replica(replica.key), user, grants };
  });
  return [...ofDatabases, ...ofReplicas];
}
