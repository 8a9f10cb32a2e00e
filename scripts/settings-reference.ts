import * as fs from 'node:fs';
import * as path from 'node:path';
import { environment } from '../charts/schema/environment';
import { settingsPage } from './settings/page';

const PAGE = 'docs/settings.md';

// This file runs from dist/scripts/.
fs.writeFileSync(path.join(__dirname, '..', '..', PAGE), settingsPage(environment));
console.log(`Wrote ${PAGE}`);
