import { runApp } from './app/main.js';

await runApp();
