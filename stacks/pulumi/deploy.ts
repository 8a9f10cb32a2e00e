import * as pulumi from '@pulumi/pulumi';
import { onlyForFlux } from '../../charts/gitops/variable-uses';
import type { DatabasePlan, Rendering } from '../../charts/plans/rendering';
import type { BundleReference } from '../../constructs/base/upstream-bundle';
import type { Manifest } from '../../core/manifest';
import { POSTGRES_PORT, stableNames } from '../../core/names';
import { formatProblem, UserError } from '../../core/problem';
import { openSession } from '../../operations/connect/open-session';
import { preflight } from '../../operations/doctor/preflight';
import { watchDeployments } from '../../operations/doctor/watch-deployments';
import {
  type PendingChanges,
  pendingChanges,
} from '../../operations/pending-changes/pending-changes';
import { checkWorklist } from '../../operations/replicas/worklist-namespaces';
import { retrying } from '../../operations/runtime/wait';
import type { Session } from '../../operations/session/session';
import { loadEnvironment } from '../../project/files/load-environment';
import { bundleObjects, upstreamSource } from '../../project/files/upstream-files';
import { type BundleReader, registerUnits } from './register-units';
import { reviewDeployed } from './review';

export interface DatabaseOutputs {
  readonly host: string;
  readonly port: number;
  readonly database: string;
  readonly user: string;
  /** Holds `username` and `password`. */
  readonly secret: string;
  /** Holds `ca.crt`. */
  readonly caSecret: string;
  /** By their key in `poolers`. They take the same port, logins and CA. */
  readonly poolers: Readonly<Record<string, { readonly host: string }>>;
  /** Those of `roles` that log in with a password, by name. */
  readonly roles: Readonly<Record<string, { readonly user: string; readonly secret: string }>>;
}

export interface Deployment {
  readonly databases: Readonly<Record<string, DatabaseOutputs>>;
}

export interface Surroundings {
  readonly readBundle: BundleReader;
  /** Compares the databases with the live cluster, and throws if applying would undo a restore. */
  readonly pendingChanges: () => Promise<PendingChanges>;
}

function outputsOf({ environment }: Rendering, plan: DatabasePlan): DatabaseOutputs {
  const { poolers = {}, roles = {} } = environment.databases[plan.name] ?? {};
  const hostOf = (service: string): string => `${service}.${plan.namespace}.svc`;
  return {
    host: hostOf(plan.name),
    port: POSTGRES_PORT,
    database: plan.database,
    user: plan.owner.username,
    secret: plan.owner.secret,
    caSecret: plan.serverCaSecret,
    poolers: Object.fromEntries(
      Object.keys(poolers).map((key) => [
        key,
        { host: hostOf(stableNames.poolerService(plan.name, key)) },
      ]),
    ),
    roles: Object.fromEntries(
      plan.logins
        .filter(({ username }) => Object.hasOwn(roles, username))
        .map(({ username, secret }) => [username, { user: username, secret }]),
    ),
  };
}

/** Registers a rendering's objects and steps in the running Pulumi program. */
export async function deploy(
  rendering: Rendering,
  surroundings: Surroundings,
): Promise<Deployment> {
  const variables = onlyForFlux(rendering);
  if (variables.length > 0) throw new UserError(variables.map(formatProblem).join('\n'));
  for (const warning of rendering.warnings) await pulumi.log.warn(formatProblem(warning));
  const found = await surroundings.pendingChanges();
  for (const notice of found.notices) await pulumi.log.warn(notice);
  await registerUnits(rendering, surroundings.readBundle, found);
  const databases = rendering.databases.map(
    (plan) => [plan.name, outputsOf(rendering, plan)] as const,
  );
  return { databases: Object.fromEntries(databases) };
}

const WATCH_MILLISECONDS = 30_000;

/** Nothing can cut short Pulumi's ten minutes of waiting for a Deployment, but we can say why. */
function warnOfStuckDeployments(session: Session, rendering: Rendering): void {
  const look = watchDeployments(session, rendering);
  const warn = async (): Promise<void> => {
    for (const warning of await look()) await pulumi.log.warn(warning);
  };
  // Commentary must neither keep the program alive nor fail it.
  setInterval(() => void warn().catch(() => undefined), WATCH_MILLISECONDS).unref();
}

/** The whole program: deploys `stacks/<stack>`, or the file that `keelson:environment` names. */
export async function deployStack(): Promise<Deployment> {
  try {
    const config = new pulumi.Config('keelson');
    const name = config.get('environment') ?? pulumi.getStack();
    const loaded = await loadEnvironment(name, process.cwd());
    const source = upstreamSource(loaded);
    const { environment, databases, etcd } = loaded.rendering;
    const bundles = new Map<BundleReference, Promise<Manifest[]>>();
    const readBundle: BundleReader = (bundle) => {
      const objects = bundles.get(bundle) ?? bundleObjects(source, bundle);
      bundles.set(bundle, objects);
      return objects;
    };
    return await deploy(loaded.rendering, {
      readBundle,
      async pendingChanges() {
        const session = await openSession(environment.target.context, console.error);
        const found = await pendingChanges(session, databases, etcd);
        const { notices } = await retrying(session, () => checkWorklist(session, loaded.rendering));
        const reviewed = await reviewDeployed(session, loaded.rendering);
        const warnings = await preflight(session, loaded.rendering, {
          readBundle,
          restoring: found.restoring,
          onlyWarn: config.get('preflight', { allowedValues: ['stop', 'warn'] }) === 'warn',
        });
        if (!pulumi.runtime.isDryRun()) warnOfStuckDeployments(session, loaded.rendering);
        return { ...found, notices: [...found.notices, ...notices, ...reviewed, ...warnings] };
      },
    });
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    // With its frames, Node 20 takes up to a minute to print an error from inside the SDK.
    throw Object.assign(new pulumi.RunError(error.message), { stack: error.message });
  }
}
