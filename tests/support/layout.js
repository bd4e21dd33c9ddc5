// What a reader could not read on the page: text that lies over other text, or that its box cuts off.
() => {
  const found = [];
  const lines = [];
  const walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  for (let node; (node = walker.nextNode()); ) {
    const owner = node.parentElement;
    if (!node.data.trim() || !owner.checkVisibility() || owner.closest(".unseen, option, title, .reply")) continue;
    if (owner.matches("details:not([open])")) continue;
    const range = document.createRange();
    range.selectNode(node);
    for (const box of range.getClientRects()) if (box.width) lines.push({ box, node, text: node.data.trim().slice(0, 30) });
  }
  lines.sort((a, b) => a.box.top - b.box.top);
  lines.forEach(({ box, node, text }, at) => {
    const scrolls = node.parentElement.closest(".scroll");
    const isInBox = scrolls && getComputedStyle(scrolls).overflowX === "auto";
    if (!isInBox && (box.left < -1 || box.right > innerWidth + 1)) found.push(`off the page: ${text}`);
    const cell = node.parentElement.closest("td, th, .card")?.getBoundingClientRect();
    if (cell && (box.left < cell.left - 2 || box.right > cell.right + 2)) found.push(`out of its cell: ${text}`);
    for (let next = at + 1; next < lines.length && lines[next].box.top < box.bottom; next++) {
      const other = lines[next].box;
      const across = Math.min(box.right, other.right) - Math.max(box.left, other.left);
      const down = Math.min(box.bottom, other.bottom) - other.top;
      // The boxes of neighbouring lines overlap a little where the lines are set close.
      const least = 0.4 * Math.min(box.height, box.width, other.height, other.width);
      if (lines[next].node !== node && across > least && down > least) found.push(`${text} over ${lines[next].text}`);
    }
  });
  if (document.documentElement.scrollWidth > innerWidth) found.push("the page scrolls sideways");
  return [...new Set(found)];
}
