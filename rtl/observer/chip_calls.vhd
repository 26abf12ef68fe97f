-- SPDX-License-Identifier: Apache-2.0
-- Turns code steps into entries, exits and hits on 32 event lines, two cycles later.
--
-- A jump to a followed function is a call unless a probe at its origin says otherwise. A call's
-- frame holds its origin and the lines that end with it, so tail calls and shared epilogues need no
-- probe at any return.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;
  use work.step_pkg.all;
  use work.observer_format_pkg.all;
  use work.chip_pkg.all;

entity chip_calls is
  generic (
    PROBES : positive
  );
  port (
    clk_i     : in    std_ulogic;
    clear_i   : in    std_ulogic;
    request_i : in    chip_access_t;
    kind_i    : in    kind_t;
    address_i : in    word_t;
    enters_o  : out   word_t;
    exits_o   : out   word_t;
    trapped_o : out   std_ulogic;   -- These events came with a trap.
    depth_o   : out   chip_depth_t; -- Interrupts that are running after them.
    astray_o  : out   std_ulogic    -- Control went where the frames cannot follow.
  );
end entity chip_calls;

architecture rtl of chip_calls is

  subtype flags_t is std_ulogic_vector(CHIP_CODE_LINE - 1 downto 0);

  type flag_sets_t is array (0 to PROBES - 1) of flags_t;

  constant LEVEL_BITS : positive := 5;

  -- The top frame is in registers, and those beneath it in a RAM.
  type frames_t is array (0 to 2 ** LEVEL_BITS - 1) of std_ulogic_vector(32 downto 0);

  signal flag_sets : flag_sets_t;
  signal line_sets : words_t(0 to PROBES - 1);
  signal flags     : flags_t;
  signal lines     : word_t;

  signal kind         : kind_t := KIND_NONE;
  signal place        : unsigned(30 downto 0);
  signal origin       : unsigned(30 downto 0) := (others => '0');
  signal origin_flags : flags_t := (others => '0');

  signal frames   : frames_t;
  signal endings  : words_t(frames_t'range);
  signal level    : unsigned(LEVEL_BITS - 1 downto 0) := (others => '0');
  signal top      : std_ulogic_vector(32 downto 0) := (others => '0'); -- Trap, interrupt, origin.
  signal ending   : word_t := (others => '0');
  signal depth    : chip_depth_t := (others => '0');
  signal astray   : std_ulogic := '0';

  signal distance : unsigned(30 downto 0);
  signal moves    : boolean;
  signal traps    : boolean;
  signal resumes  : boolean;
  signal returns  : boolean;
  signal pushes   : boolean;

begin

  each_probe : for n in 0 to PROBES - 1 generate
    signal store : std_ulogic_vector(1 downto 0);
  begin
    store <= to_logic(stores(request_i, CHIP_CODE + 2 * n + 1)) &
             to_logic(stores(request_i, CHIP_CODE + 2 * n));

    probe : entity work.chip_code_probe
      port map (
        clk_i => clk_i,
        clear_i => clear_i,
        store_i => store,
        data_i => request_i.data,
        look_i => kind_i(3),
        place_i => address_i(31 downto 1),
        flags_o => flag_sets(n),
        lines_o => line_sets(n)
      );
  end generate each_probe;

  gather : process (all) is
    variable all_flags : flags_t;
    variable all_lines : word_t;
  begin
    all_flags := (others => '0');
    all_lines := (others => '0');
    for n in flag_sets'range loop
      all_flags := all_flags or flag_sets(n);
      all_lines := all_lines or line_sets(n);
    end loop;
    flags <= all_flags;
    lines <= all_lines;
  end process gather;

  distance <= place - unsigned(top(30 downto 0));
  moves    <= kind = KIND_JUMP or kind = KIND_STEP;
  traps    <= kind = KIND_INTERRUPT or kind = KIND_EXCEPTION;
  resumes  <= moves and origin_flags(CHIP_CODE_RESUME) = '1';
  returns  <= kind = KIND_JUMP and level /= 0 and top(32) = '0' and not resumes and
              origin_flags(CHIP_CODE_LOOP) = '0' and (distance = 1 or distance = 2);
  pushes   <= traps or (moves and flags(CHIP_CODE_FOLLOWED) = '1' and not (resumes or returns) and
                        (origin_flags(CHIP_CODE_TAIL) or origin_flags(CHIP_CODE_LOOP)) = '0');

  store_frames : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      if pushes then
        frames(to_integer(level))  <= top;
        endings(to_integer(level)) <= ending;
      end if;
    end if;
  end process store_frames;

  follow : process (clk_i) is
    variable arrived : word_t;
    variable lost    : boolean;
  begin
    if rising_edge(clk_i) then
      kind  <= kind_i;
      place <= unsigned(address_i(31 downto 1));
      if is_code(kind) then
        origin       <= place;
        origin_flags <= flags;
      end if;

      -- To resume is no arrival, unless the handler skipped the instruction that trapped.
      arrived := (others => '0');
      if traps or (moves and not (resumes and distance = 0) and
                   not (origin_flags(CHIP_CODE_LOOP) = '1' and flags(CHIP_CODE_ENTRY) = '1')) then
        arrived := lines;
      end if;
      enters_o  <= arrived;
      exits_o   <= (others => '0');
      trapped_o <= to_logic(traps);
      if flags(CHIP_CODE_ENTRY) = '0' then
        arrived := (others => '0');
      end if;

      lost := moves and origin_flags(CHIP_CODE_SWITCH) = '1';
      if pushes then
        top    <= to_logic(traps) & to_logic(kind = KIND_INTERRUPT) & std_ulogic_vector(origin);
        ending <= arrived;
        level  <= level + 1;
        lost   := lost or level = 2 ** LEVEL_BITS - 1 or depth = 15;
        if kind = KIND_INTERRUPT then
          depth <= depth + 1;
        end if;
      elsif resumes or returns then
        exits_o <= ending;
        top     <= frames(to_integer(level - 1));
        ending  <= endings(to_integer(level - 1));
        level   <= level - 1;
        lost    := lost or (resumes and (level = 0 or top(32) = '0' or distance > 2 or
                                         (top(31) = '1' and distance /= 0)));
        if top(31) = '1' then
          depth <= depth - 1;
        end if;
      elsif arrived /= x"00000000" then
        ending <= ending or arrived;
        lost   := lost or level = 0 or (ending and arrived) /= x"00000000";
      end if;
      astray <= astray or to_logic(lost);

      if clear_i = '1' then
        level        <= (others => '0');
        depth        <= (others => '0');
        origin_flags <= (others => '0');
        astray       <= '0';
      end if;
    end if;
  end process follow;

  depth_o  <= depth;
  astray_o <= astray;

end architecture rtl;
