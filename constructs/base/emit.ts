import { ApiObject } from 'cdk8s';
import type { Construct } from 'constructs';
import type { Fields, Manifest, ObjectMeta, ObjectType } from '../../core/manifest';
import { withListDefaults } from '../../upstream/cnpg/list-defaults';

/** Adds an object under its own name, so that moving a construct never renames it. */
export function emit(
  scope: Construct,
  type: ObjectType,
  metadata: ObjectMeta,
  fields: Fields = {},
): ApiObject {
  const id = [type.kind, metadata.namespace, metadata.name].filter(Boolean).join('.');
  return new ApiObject(scope, id, withListDefaults({ ...fields, ...type, metadata }));
}

export function emitManifest(scope: Construct, manifest: Manifest): ApiObject {
  const { apiVersion, kind, metadata, ...fields } = manifest;
  return emit(scope, { apiVersion, kind }, metadata, fields);
}
