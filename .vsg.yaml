# VHDL style: lower case but for constants and generics, two spaces, 100 columns. Where lines
# break and how they line up is the author's choice.
rule:
  group:
    alignment: {disable: true}
    blank_line: {disable: true}
    indent: {disable: true}
    naming: {disable: true}
    structure: {disable: true}
    whitespace: {disable: true}
    case::name: {disable: true}
    case::label: {case: lower}
  length_001: {length: 100, severity: Error}
  whitespace_001: {disable: false}
  whitespace_002: {disable: false}
  constant_004: {disable: false, case: upper}
  generic_007: {disable: false, case: upper}
  entity_008: {disable: false, case: lower}
  signal_004: {disable: false, case: lower}
  variable_004: {disable: false, case: lower}
  port_010: {disable: false, case: lower}
  type_004: {disable: false, case: lower}
  port_025: {disable: false, suffixes: [_i, _o, _io]}
  type_600: {disable: false, suffixes: [_t]}
  subtype_600: {disable: false, suffixes: [_t]}
  instantiation_034: {disable: false, method: entity}
  port_map_008: {disable: false}
  generic_map_008: {disable: false}
  bit_string_literal_501: {disable: true}
