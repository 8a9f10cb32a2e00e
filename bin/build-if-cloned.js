// The published package holds no scripts/ and needs no build.
const script = require('node:path').join(__dirname, '..', 'scripts', 'ensure-built.js');
if (require('node:fs').existsSync(script)) require(script);
