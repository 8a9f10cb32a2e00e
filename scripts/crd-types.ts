// Writes upstream/generated/ from the CRDs of the versions that Keelson installs by default.
import * as fs from 'node:fs';
import * as path from 'node:path';
import { defaultSchemas, GENERATED } from './crds/schemas';
import { crdTypes } from './crds/types';

const [file = path.join(GENERATED, 'crds.ts')] = process.argv.slice(2);

void defaultSchemas()
  .then(crdTypes)
  .then((text) => fs.writeFileSync(file, text));
