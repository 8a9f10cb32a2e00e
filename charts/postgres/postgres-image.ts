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

export type ImageChoice = Pick<Database, 'image' | 'postgres'>;

const TIMESCALE_USER = 1000;

export function extensionOf(
  image: Database['image'],
): { key: string; version: string } | undefined {
  if (typeof image !== 'object') return undefined;
  if ('postgis' in image) return { key: 'postgis', version: image.postgis };
  return 'timescaledb' in image ? { key: 'timescaledb', version: image.timescaledb } : undefined;
}

export const isFull = (version = ''): boolean => version.split('.').length > 2;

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
  // Upstream pairs a major with a short version of the extension, and a minor with a full one.
  const server = isFull(extensionOf(image)?.version) ? postgres : postgresMajor(database);
  return 'postgis' in image
    ? named(`ghcr.io/cloudnative-pg/postgis:${server}-${image.postgis}-standard-trixie`)
    : named(`docker.io/timescale/timescaledb-ha:pg${server}-ts${image.timescaledb}`);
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
