import { ApiObject } from 'cdk8s';
import type { Construct } from 'constructs';

export type Labels = Readonly<Record<string, string>>;
export type Fields = Readonly<Record<string, unknown>>;

export interface ObjectMeta {
  readonly name: string;
  readonly namespace?: string;
  readonly labels?: Labels;
  readonly annotations?: Labels;
}

export interface Manifest {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: ObjectMeta;
  readonly [field: string]: unknown;
}

export interface ObjectType {
  readonly apiVersion: string;
  readonly kind: string;
}

export interface SecretKey {
  readonly secret: string;
  readonly key: string;
}

/** Adds an object under its own name, so that moving a construct never renames it. */
export function emit(
  scope: Construct,
  type: ObjectType,
  metadata: ObjectMeta,
  fields: Fields = {},
): ApiObject {
  const id = [type.kind, metadata.namespace, metadata.name].filter(Boolean).join('.');
  return new ApiObject(scope, id, { ...fields, ...type, metadata });
}

export function emitManifest(scope: Construct, manifest: Manifest): ApiObject {
  const { apiVersion, kind, metadata, ...fields } = manifest;
  return emit(scope, { apiVersion, kind }, metadata, fields);
}
