const outlines = {
  back: "M10 3 5 8l5 5",
  box: "M8 1.8 13.8 5v6L8 14.2 2.2 11V5zM2.2 5 8 8.2 13.8 5M8 8.2v6",
  branch:
    "M4.5 5v6M11.5 7c0 2.5-7 1.5-7 4M4.5 2a1.5 1.5 0 1 0 0 3 1.5 1.5 0 0 0 0-3m0 9a1.5 1.5 0 1 0 0 3 1.5 1.5 0 0 0 0-3m7-7a1.5 1.5 0 1 0 0 3 1.5 1.5 0 0 0 0-3",
  check: "m3 8.5 3.2 3.2L13 4.5",
  close: "m4 4 8 8M12 4l-8 8",
  download: "M8 2.5v8M4.5 7 8 10.5 11.5 7M3 13.5h10",
  external: "M9.5 2.5h4v4M13.5 2.5 7.5 8.5M11.5 9.5v4h-9v-9h4",
  file: "M3.5 1.8H9l3.5 3.5v8.9h-9zM9 1.8v3.5h3.5",
  folder: "M1.8 3.2h4.4l1.5 1.8h6.5v8H1.8z",
  layers: "M8 2 14 5.2 8 8.4 2 5.2zM2 8.2l6 3.2 6-3.2M2 11l6 3.2 6-3.2",
  pencil: "m10.8 2.5 2.7 2.7-7.8 7.8-3.2.5.5-3.2z",
  play: "M4.5 2.8v10.4L13 8z",
  plus: "M8 3v10M3 8h10",
  pulse: "M1.5 8.5h3l2-5.5 3 10 2-4.5h3",
  refresh: "M13.3 9.5A5.5 5.5 0 1 1 12.5 4.8M13 2v3.2H9.8",
  shield: "M8 1.8 13.2 3.6v4.2c0 3-2.2 5.3-5.2 6.4-3-1.1-5.2-3.4-5.2-6.4V3.6z",
  signOut: "M6.5 2.5h-4v11h4M6.5 8H14M11 5l3 3-3 3",
  terminal: "m3 4.5 3.5 3.5L3 11.5M8.5 12H13",
  theme: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2v12M8 5h4.5M8 8h6M8 11h4.5",
  trash: "M2.5 4.2h11M6 4.2V2.2h4v2M4 4.2l.6 9.6h6.8l.6-9.6",
  warning: "M8 2.2 14.4 13.5H1.6zM8 6.5v3.2M8 11.6v.1",
};

export type IconName = keyof typeof outlines;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={outlines[name]} />
    </svg>
  );
}
