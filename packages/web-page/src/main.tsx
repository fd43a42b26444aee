import { render } from 'preact';
import { App } from './app.tsx';
import './styles/theme.css';
import './styles/layout.css';
import './styles/tables.css';
import './styles/workload.css';
import './styles/replicas.css';

render(<App />, document.body);
