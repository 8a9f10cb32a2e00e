import type { Construct } from 'constructs';
import { emit } from '../../constructs/base/emit';
import type { ImageCatalogReference } from '../../constructs/postgres/postgres-cluster-props';
import { KINDS } from '../../core/manifest';
import { type Database, postgresMajor } from '../schema/database';
import type { Environment } from '../schema/environment';
import { replaceImage } from '../units/images';

/** An image, and what a database on it needs in order to use the extension that it is for. */
export interface PostgresImage {
  readonly image: string | ImageCatalogReference;
  readonly postgresUser?: number;
  /** The database's own, after any that the image needs. */
  readonly preloadLibraries: readonly string[];
  readonly extension?: string;
}

type ImageChoice = Pick<Database, 'image' | 'postgres'>;

const TIMESCALE_USER = 1000;

/** The image by name, which is all that is known of a catalog's: the standard one stands in. */
export function postgresImage(environment: Environment, database: ImageChoice): string {
  const { image, postgres } = database;
  const named = (name: string): string => replaceImage(environment, name);
  if (typeof image === 'string') return named(image);
  if (!image || 'catalog' in image) {
    return named(`ghcr.io/cloudnative-pg/postgresql:${postgres}-standard-trixie`);
  }
  if ('registry' in image) {
    return named(`${image.registry.replace(/\/+$/, '')}/${image.name}:${image.tag ?? postgres}`);
  }
  return 'postgis' in image
    ? named(`ghcr.io/cloudnative-pg/postgis:${postgres}-${image.postgis}-standard-trixie`)
    : named(`docker.io/timescale/timescaledb-ha:pg${postgres}-ts${image.timescaledb}`);
}

export function addPostgresImage(
  scope: Construct,
  environment: Environment,
  name: string,
  database: ImageChoice & Pick<Database, 'namespace' | 'preloadLibraries'>,
): PostgresImage {
  const { image: choice, namespace } = database;
  const image = postgresImage(environment, database);
  const major = postgresMajor(database);
  const preloadLibraries = [...new Set(database.preloadLibraries)];
  if (typeof choice !== 'object' || 'registry' in choice) return { image, preloadLibraries };
  if ('postgis' in choice) return { image, preloadLibraries, extension: 'postgis' };
  if ('catalog' in choice) {
    return { image: { kind: choice.kind, name: choice.catalog, major }, preloadLibraries };
  }

  // Its tags do not start with a version, so only a catalog can tell the operator the major.
  emit(scope, KINDS.imageCatalog, { name, namespace }, { spec: { images: [{ major, image }] } });
  return {
    image: { kind: 'ImageCatalog', name, major },
    postgresUser: TIMESCALE_USER,
    preloadLibraries: [...new Set(['timescaledb', ...preloadLibraries])],
    extension: 'timescaledb',
  };
}
