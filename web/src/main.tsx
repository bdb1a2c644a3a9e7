import { render } from "preact";

import "./styles/base.css";

render(<h1>hive-launch</h1>, document.body);
