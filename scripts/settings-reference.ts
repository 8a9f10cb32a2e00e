import * as fs from 'node:fs';
import * as path from 'node:path';
import { environment } from '../charts/schema/environment';
import { editorSchema } from './settings/editor-schema';
import { settingsPage } from './settings/page';

const FILES = {
  'docs/settings.md': settingsPage(environment),
  'environment.schema.json': editorSchema(environment),
};

for (const [file, text] of Object.entries(FILES)) {
  // This file runs from dist/scripts/.
  fs.writeFileSync(path.join(__dirname, '..', '..', file), text);
  console.log(`Wrote ${file}`);
}
