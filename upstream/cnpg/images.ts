// What is known of a PostgreSQL image from its name alone.
import { isKind, KINDS, type Manifest } from '../../core/manifest';
import { listAt, textAt, valueAt } from '../../core/path';
import { words } from '../../core/words';
import { imageTag } from './cluster-manifest';

/** The newest major whose images these lists describe. */
const NEWEST = 18;

/** In Debian's package of the server. A suffix gives the majors that have it. */
const CONTRIB = words(`
  adminpack:-16 amcheck autoinc bloom btree_gin btree_gist citext cube dblink dict_int dict_xsyn
  earthdistance file_fdw fuzzystrmatch hstore insert_username intagg intarray isn lo ltree
  moddatetime old_snapshot:14-16 pageinspect pg_buffercache pg_freespacemap pg_logicalinspect:18-
  pg_prewarm pg_stat_statements pg_surgery:14- pg_trgm pg_visibility pg_walinspect:15- pgcrypto
  pgrowlocks pgstattuple plpgsql postgres_fdw refint seg sslinfo tablefunc tcn tsm_system_rows
  tsm_system_time unaccent uuid-ossp xml2`);

/** Libraries of that package which no extension is named after. */
const MODULES = words(`
  _int auth_delay auto_explain basebackup_to_shell:15- basic_archive:15- dict_snowball
  libpqwalreceiver llvmjit passwordcheck pg_overexplain:18- pgoutput pgxml sepgsql test_decoding`);

const POSTGIS = words(`
  address_standardizer address_standardizer_data_us pgrouting postgis postgis_raster postgis_sfcgal
  postgis_tiger_geocoder postgis_topology`);

function inMajor(entries: readonly string[], major: number): string[] {
  return entries.flatMap((entry) => {
    const [name = '', first, last] = entry.split(/:(\d*)-(\d*)$/);
    return major >= Number(first || 0) && major <= Number(last || Infinity) ? name : [];
  });
}

export interface ImageContents {
  readonly flavour: 'minimal' | 'standard' | 'PostGIS';
  readonly extensions: readonly string[];
  readonly libraries: readonly string[];
}

const repositoryOf = (image: string): string => image.replace(/(:[^:/@]*)?(@.*)?$/, '');
const familyOf = (image: string): string | undefined =>
  /(?:^|\/)cloudnative-pg\/(postgresql|postgis)$/.exec(repositoryOf(image))?.[1];

/** Only for CloudNativePG's own images, from any registry. Another may hold anything. */
export function contentsOf(image: string, major: number): ImageContents | undefined {
  const [family, tag] = [familyOf(image), imageTag(image)];
  if (!family || !tag || !(major <= NEWEST)) return undefined;
  const isMinimal = tag.includes('-minimal');
  const spatial = family === 'postgis' ? POSTGIS : [];
  const added = isMinimal ? [] : ['pgaudit', 'vector'];
  const extensions = [...inMajor(CONTRIB, major), ...added, ...spatial];
  const libraries = [
    ...extensions,
    ...inMajor(MODULES, major),
    ...(isMinimal ? [] : ['pg_failover_slots']),
    ...spatial.map((name) => `${name}-3`),
  ];
  const flavour = family === 'postgis' ? 'PostGIS' : isMinimal ? 'minimal' : 'standard';
  return { flavour, extensions, libraries };
}

export function namedDistribution(image = ''): string | undefined {
  return /buster|bullseye|bookworm|trixie|forky|alpine|ubi\d+/.exec(imageTag(image))?.[0];
}

/** CloudNativePG's tags that name none are built on bullseye. */
export function distributionOf(image = ''): string | undefined {
  const isBare = familyOf(image) && /^\d[-.\d]*$/.test(imageTag(image));
  return namedDistribution(image) ?? (isBare ? 'bullseye' : undefined);
}

const DOCKER_HUB = /^((index\.|registry-1\.)?docker\.io\/)?/;

const USERS = new Map([
  ['postgres', 999],
  ['postgis/postgis', 999],
  ['pgvector/pgvector', 999],
  ['timescale/timescaledb', 70],
  ['timescale/timescaledb-ha', 1000],
  ['bitnami/postgresql', 1001],
  ['bitnamilegacy/postgresql', 1001],
]);

/** The id of the user `postgres` in an image that is known not to have the operator's 26. */
export function foreignUserOf(image: string): number | undefined {
  const name = repositoryOf(image)
    .replace(DOCKER_HUB, '')
    .replace(/^(.*\/)?library\//, '');
  const user = USERS.get(name);
  return user === 999 && namedDistribution(image) === 'alpine' ? 70 : user;
}

/** The image that a Cluster runs, unless that is in a catalog which is not among these objects. */
export function imageOf(cluster?: Manifest, objects: readonly Manifest[] = []): string | undefined {
  const [kind, name, major] = ['kind', 'name', 'major'].map((key) =>
    textAt(cluster, ['spec', 'imageCatalogRef', key]),
  );
  if (!kind) return textAt(cluster, 'spec.imageName');
  const catalog = objects.find(
    (object) =>
      object.metadata.name === name &&
      isKind(object, { ...KINDS.imageCatalog, kind }) &&
      [undefined, cluster?.metadata.namespace].includes(object.metadata.namespace),
  );
  const entry = listAt(catalog, 'spec.images').find((one) => `${valueAt(one, 'major')}` === major);
  return textAt(entry, 'image');
}
