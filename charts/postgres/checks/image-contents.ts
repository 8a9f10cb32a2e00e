// What a Cluster and its Databases ask of an image that is known not to have it.
import { groupBy } from '../../../core/group-by';
import { KINDS, qualifiedName } from '../../../core/manifest';
import { textAt } from '../../../core/path';
import { nearest, type Problem, show } from '../../../core/problem';
import { requestedMajor } from '../../../upstream/cnpg/cluster-manifest';
import {
  contentsOf,
  foreignUserOf,
  type ImageContents,
  imageOf,
} from '../../../upstream/cnpg/images';
import { MANAGED_LIBRARIES } from '../../../upstream/cnpg/parameters';
import {
  EXTENSION_OF,
  NEED_PRELOADING,
  ONLY_LIBRARIES,
  REQUIRES,
} from '../../../upstream/postgres/extensions';
import { type Fault, isAdopted, locate } from '../../checks/locate';
import { readAs, subjectsOf, warnWhen, when } from '../../checks/rendered';
import * as views from '../../checks/views';
import type { Rendering } from '../../plans/rendering';

const OPERATOR_USER = 26;
const OWN_IMAGE = 'name an image that has it in "image"';

interface Server {
  readonly cluster: views.Cluster;
  readonly image: string;
  readonly contents?: ImageContents;
}

interface Load {
  readonly at: string[];
  readonly library: string;
  /** Otherwise each session loads it. */
  readonly atStart: boolean;
}

function librariesIn(list: string): string[] {
  const names = list.split(',').map((name) => name.trim().replaceAll('"', ''));
  return names.filter(Boolean).map((name) => name.replace(/^\$libdir\/|\.so$/g, ''));
}

function loadsOf({ spec: { postgresql } }: views.Cluster): Load[] {
  const { parameters = {}, shared_preload_libraries: listed = [] } = postgresql ?? {};
  const loads = (list: string, atStart: boolean, ...at: string[]): Load[] =>
    librariesIn(list).map((library) => ({ at: ['spec', 'postgresql', ...at], library, atStart }));
  return [
    ...loads(listed.join(), true, 'shared_preload_libraries'),
    ...loads(
      parameters.session_preload_libraries ?? '',
      false,
      'parameters',
      'session_preload_libraries',
    ),
    ...MANAGED_LIBRARIES.flatMap((library) => {
      const key = Object.keys(parameters).find((name) => name.startsWith(`${library}.`));
      return key ? loads(library, true, 'parameters', key) : [];
    }),
  ];
}

function missingLibraries({ cluster, contents }: Server): Fault[] {
  return loadsOf(cluster).flatMap(({ at, library, atStart }) => {
    if (!contents || library.includes('/') || contents.libraries.includes(library)) return [];
    const meant = EXTENSION_OF.get(library) ?? nearest(library, contents.libraries);
    const effect = atStart ? 'PostgreSQL does not start' : 'every login fails';
    const fault = `the ${contents.flavour} image has no library ${show(library)}, so ${effect}`;
    const hint = meant && contents.libraries.includes(meant) ? ` (did you mean "${meant}"?)` : '';
    return warnWhen(true, at, `${fault}; remove it${hint}, or ${OWN_IMAGE}`);
  });
}

function unknownUser({ cluster, image }: Server): Fault[] {
  const user = foreignUserOf(image);
  const given = Number(textAt(cluster, 'spec.postgresUID') ?? OPERATOR_USER);
  return when(
    user !== undefined && given === OPERATOR_USER,
    cluster.spec.imageCatalogRef ? 'spec.imageCatalogRef' : 'spec.imageName',
    `${show(image)} has no user ${given}, as whom CloudNativePG runs initdb; use one of ` +
      `CloudNativePG's images, or set postgresUID and postgresGID to ${user} in "overrides"`,
  );
}

const EVERYWHERE = /^(C|POSIX|C\.utf-?8|PG_UNICODE_FAST)$/i;
const OF_GLIBC = /^[a-z]{2,3}(_[A-Z]{2})?(\.[-\w]+)?(@\w+)?$/;

function missingLocales({ contents }: Server, settings: unknown, at: string): Fault[] {
  const isIcu = textAt(settings, 'localeProvider') === 'icu';
  return ['locale', 'localeCollate', 'localeCType'].flatMap((key) => {
    const locale = textAt(settings, key);
    if (!contents || !locale || EVERYWHERE.test(locale)) return [];
    const isMinimal = contents.flavour === 'minimal';
    const fix = isMinimal ? 'use a standard image, or "C.UTF-8"' : 'write it like "de_DE.UTF-8"';
    return warnWhen(
      isMinimal || (!isIcu && !OF_GLIBC.test(locale)),
      `${at}.${key}`,
      `the ${contents.flavour} image has no locale ${show(locale)}, so a database with it ` +
        `cannot be created or opened; ${fix}`,
    );
  });
}

function extensionFault(name: string, contents?: ImageContents): string | undefined {
  if (contents?.extensions.includes(name)) return undefined;
  if (EXTENSION_OF.has(name))
    return `is not the extension's name; write "${EXTENSION_OF.get(name)}"`;
  if (ONLY_LIBRARIES.includes(name)) {
    return 'is a library and no extension; remove it here, and load it with "preloadLibraries"';
  }
  if (!contents) return undefined;
  const meant = nearest(name, contents.extensions);
  const setting = ['postgis', 'timescaledb'].find((key) => name.startsWith(key));
  const fix = setting && contents.flavour !== 'PostGIS' ? `set image: { ${setting} }` : OWN_IMAGE;
  const hint = meant ? `did you mean "${meant}"? Otherwise ` : '';
  return `is not in the ${contents.flavour} image, so CREATE EXTENSION fails; ${hint}${fix}`;
}

function extensionFaults({ spec }: views.Database, server?: Server): Fault[] {
  const names = (spec.extensions ?? []).flatMap((one) => (one.ensure === 'absent' ? [] : one.name));
  const isPreloaded = (name: string): boolean =>
    !server || loadsOf(server.cluster).some(({ library, atStart }) => atStart && library === name);
  return names.flatMap((name, index) => {
    const at = ['spec', 'extensions'];
    const fault = extensionFault(name, server?.contents);
    if (fault) return when(true, at, `${show(name)} ${fault}`);
    const preload = MANAGED_LIBRARIES.includes(name)
      ? `set one of its parameters, ${name}.*, which makes the operator preload it`
      : 'add it to "preloadLibraries"';
    const lacking = REQUIRES.get(name)?.find((other) => !names.slice(0, index).includes(other));
    return [
      ...warnWhen(
        NEED_PRELOADING.includes(name) && !isPreloaded(name),
        at,
        `${show(name)} does not work unless its library is preloaded; ${preload}`,
      ),
      ...warnWhen(lacking, at, `${show(name)} needs "${lacking}"; list that before it`),
    ];
  });
}

export function checkImageContents(rendering: Rendering): Problem[] {
  const catalogs = groupBy(
    subjectsOf(rendering).flatMap(({ object }) => (object.kind.endsWith('Catalog') ? object : [])),
    ({ metadata }) => metadata.name,
  );
  const servers = new Map<string, Server>();
  const ofClusters = subjectsOf(rendering, KINDS.cluster).flatMap((subject) => {
    const cluster = readAs(views.cluster, subject.object).data;
    if (!cluster) return [];
    const { imageCatalogRef, postgresql, bootstrap } = cluster.spec;
    const image = imageOf(subject.object, catalogs.get(imageCatalogRef?.name ?? '')) ?? '';
    // Extensions can also come in images of their own.
    const isExtended =
      postgresql?.extensions?.length ?? postgresql?.parameters?.dynamic_library_path;
    const contents = isExtended ? undefined : contentsOf(image, requestedMajor(cluster));
    const server = { cluster, image, contents };
    servers.set(qualifiedName(subject.object), server);
    return [
      // An adopted Cluster is running, so its image has the user.
      ...(isAdopted(subject) ? [] : unknownUser(server)),
      ...missingLibraries(server),
      ...missingLocales(server, bootstrap?.initdb, 'spec.bootstrap.initdb'),
    ].map((fault) => locate(subject, fault));
  });
  const ofDatabases = subjectsOf(rendering, KINDS.database).flatMap((subject) => {
    const database = readAs(views.database, subject.object).data;
    if (!database) return [];
    const server = servers.get(
      `${subject.object.metadata.namespace}/${database.spec.cluster.name}`,
    );
    return [
      ...extensionFaults(database, server),
      ...(server ? missingLocales(server, database.spec, 'spec') : []),
    ].map((fault) => locate(subject, fault));
  });
  return [...ofClusters, ...ofDatabases];
}
