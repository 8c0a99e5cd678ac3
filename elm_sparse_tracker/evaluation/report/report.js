// Sort the list by the title that is clicked: numbers from the top, names in order, unknowns last.
const table = document.getElementById('triage');
const collator = new Intl.Collator(undefined, {numeric: true});
const titles = [...table.tHead.rows[0].cells];
titles.forEach((title, column) => title.addEventListener('click', () => {
  const rows = [...table.tBodies[0].rows];
  const isNumber = rows.some(row => 'value' in row.cells[column].dataset);
  const before = title.getAttribute('aria-sort');
  const descending = before ? before === 'ascending' : isNumber;
  const sign = descending ? -1 : 1;
  rows.sort((...pair) => {
    const [first, second] = pair.map(row => row.cells[column]);
    if (!isNumber) return sign * collator.compare(first.textContent, second.textContent);
    const [a, b] = [first, second].map(cell => Number(cell.dataset.value));
    return isNaN(a) - isNaN(b) || sign * (a - b) || 0;
  });
  titles.forEach(other => other.removeAttribute('aria-sort'));
  title.setAttribute('aria-sort', descending ? 'descending' : 'ascending');
  table.tBodies[0].append(...rows);
}));

// Not every browser opens a closed section that a link points into.
table.addEventListener('click', ({target}) => {
  if (target.hash) document.querySelector(target.hash).closest('details').open = true;
});
