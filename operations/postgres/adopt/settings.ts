// Typed settings for what we model. One that does not fit is left out, and becomes an override.
import type * as z from 'zod';
import { database } from '../../../charts/schema/database';
import { describeObject, type Fields, type Manifest } from '../../../core/manifest';
import { unlessEmpty } from '../../../core/merge';
import { operatorNames } from '../../../core/names';
import { fieldsAt, valueAt } from '../../../core/path';
import { UserError } from '../../../core/problem';
import { isHibernated } from '../../../upstream/cnpg/state';
import { literal } from '../../../upstream/kubernetes/pod-spec';
import { filtered, itemsAt, nameAt, omit, pick, plain } from './fields';

export function fitting(shape: Readonly<Record<string, z.ZodType>>, settings: Fields): Fields {
  return filtered(plain(settings), (key, value) => shape[key]?.safeParse(value).success === true);
}

export function byKey(entries: readonly (readonly [unknown, unknown])[]): Fields | undefined {
  return unlessEmpty(Object.fromEntries(entries.map(([key, value]) => [String(key), value])));
}

function image(cluster: Manifest, spec: Fields): Fields {
  const catalog = fieldsAt(spec, 'imageCatalogRef');
  if (catalog.name)
    return {
      postgres: String(catalog.major),
      image: { catalog: catalog.name, kind: catalog.kind },
    };
  const name = nameAt(spec, 'imageName');
  const postgres = /^[^@]*:(\d\d(?:\.\d{1,2})?)(?!\d)[^/]*$/.exec(name ?? '')?.[1];
  if (!postgres) {
    const fault = name ? `the tag of ${name} names no version` : 'it names no image';
    throw new UserError(
      `${describeObject(cluster)}: ${fault}, and a guess could upgrade the data; ` +
        'set spec.imageName to what runs, or import from the cluster with --context alone',
    );
  }
  const standard = name === `ghcr.io/cloudnative-pg/postgresql:${postgres}-standard-trixie`;
  return { postgres, image: standard ? undefined : name };
}

function volume(given: Fields): unknown {
  const size = given.size ?? valueAt(given, 'pvcTemplate.resources.requests.storage');
  const storageClass = nameAt(given, 'storageClass');
  const selector = valueAt(given, 'pvcTemplate.selector.matchLabels');
  return storageClass || selector ? { size, storageClass, selector } : size;
}

function placement(spec: Fields): Fields | undefined {
  const affinity = fieldsAt(spec, 'affinity');
  return unlessEmpty(
    fitting(database.shape.placement.unwrap().shape, {
      ...pick(affinity, ['nodeSelector', 'tolerations']),
      priorityClassName: spec.priorityClassName,
      spread: affinity.enablePodAntiAffinity === false ? 'none' : affinity.podAntiAffinityType,
    }),
  );
}

/** How a Cluster began, and the owner of its application's database. */
export function ownerOf(spec: unknown): {
  method: string;
  application: string;
  owner: string;
  role?: Fields;
} {
  const bootstrap = fieldsAt(spec, 'bootstrap');
  const method = ['recovery', 'pg_basebackup'].find((key) => bootstrap[key]) ?? 'initdb';
  const application = nameAt(bootstrap[method], 'database') ?? 'app';
  const owner = nameAt(bootstrap[method], 'owner') ?? application;
  const role = itemsAt(spec, 'managed.roles').find(({ name }) => name === owner);
  return { method, application, owner, role };
}

function logins(name: string, spec: Fields): Fields {
  const { method, application, owner, role: ownerRole } = ownerOf(spec);
  const roles = itemsAt(spec, 'managed.roles');
  const ownerSecret =
    nameAt(spec, `bootstrap.${method}.secret.name`) ?? operatorNames.ownerSecret(name);
  const superuser = nameAt(spec, 'superuserSecret.name') ?? operatorNames.superuserSecret(name);
  const settingsOf = (role: Fields): Fields => {
    const secret = nameAt(role, 'passwordSecret.name');
    const none = role.login ? false : undefined;
    return fitting(database.shape.roles.unwrap().valueType.shape, {
      ...role,
      login: role.login ? undefined : false,
      password: role === ownerRole ? undefined : secret ? { secret } : none,
    });
  };
  return {
    database: application === 'app' ? undefined : application,
    owner: owner === application ? undefined : owner,
    ownerPassword: { secret: ownerSecret },
    superuser: spec.enableSuperuserAccess ? { secret: superuser } : undefined,
    roles: byKey(roles.map((role) => [role.name, settingsOf(role)])),
  };
}

function tls({ serverTLSSecret, serverCASecret, serverAltDNSNames }: Fields): Fields | undefined {
  if (serverTLSSecret)
    return { kind: 'secrets', serverSecret: serverTLSSecret, caSecret: serverCASecret };
  return serverAltDNSNames ? { kind: 'own-ca', altNames: serverAltDNSNames } : undefined;
}

/** All or none, since another order of the variables would restart the pods. */
function variables(spec: Fields): Fields | undefined {
  const env = itemsAt(spec, 'env');
  const isText = ({ value }: Fields): boolean =>
    typeof value === 'string' && literal(value) === value;
  return env.every(isText) ? byKey(env.map(({ name, value }) => [name, value])) : undefined;
}

/** Spelt out, so that a Cluster that a restore makes replicates as this one does. */
function synchronous(spec: Fields): Fields | false | undefined {
  const given = fieldsAt(spec, 'postgresql.synchronous');
  if (!given.number) return Number(spec.instances) > 1 ? false : undefined;
  const keys = ['number', 'method', 'dataDurability'];
  return { ...pick(given, keys), failoverQuorum: given.failoverQuorum ?? false };
}

/** `spec` is the Cluster's without its defaults. */
export function clusterSettings(cluster: Manifest, spec: Fields): Fields {
  const { name, namespace } = cluster.metadata;
  const server = fieldsAt(spec, 'postgresql');
  const queries = itemsAt(spec, 'monitoring.customQueriesConfigMap');
  const optional = fitting(database.shape, {
    walStorage: volume(fieldsAt(spec, 'walStorage')),
    resources: spec.resources,
    placement: placement(spec),
    parameters: server.parameters,
    preloadLibraries: server.shared_preload_libraries,
    pgHba: server.pg_hba,
    pgIdent: server.pg_ident,
    ldap: server.ldap,
    synchronous: synchronous(spec),
    update: unlessEmpty({ strategy: spec.primaryUpdateStrategy, method: spec.primaryUpdateMethod }),
    hibernate: isHibernated(cluster) || undefined,
    env: variables(spec),
    podLabels: valueAt(spec, 'inheritedMetadata.labels'),
    podAnnotations: valueAt(spec, 'inheritedMetadata.annotations'),
    logLevel: spec.logLevel,
    queryConfigMaps: queries.every(({ key }) => key === 'queries')
      ? unlessEmpty(queries.map((query) => query.name))
      : undefined,
    tls: tls(fieldsAt(spec, 'certificates')),
  });
  return {
    namespace,
    ...image(cluster, spec),
    instances: spec.instances,
    storage: volume(fieldsAt(spec, 'storage')),
    ...optional,
    ...logins(name, spec),
  };
}

export function poolerSettings(spec: Fields): Fields {
  const pod = fieldsAt(spec, 'template.spec');
  const container = itemsAt(pod, 'containers').find(({ name }) => name === 'pgbouncer') ?? {};
  return fitting(database.shape.poolers.unwrap().valueType.shape, {
    ...pick(spec, ['type', 'instances']),
    ...pick(fieldsAt(spec, 'pgbouncer'), ['poolMode', 'parameters']),
    ...pick(container, ['image', 'resources']),
    placement: unlessEmpty(pick(pod, ['nodeSelector', 'tolerations', 'priorityClassName'])),
  });
}

export function logicalDatabaseSettings(spec: Fields): Fields {
  return fitting(database.shape.databases.unwrap().valueType.shape, omit(spec, ['name']));
}
