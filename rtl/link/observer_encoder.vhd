-- SPDX-License-Identifier: Apache-2.0
-- Packs records into frames. Each takes two clocks: one to measure it against what the frame has
-- said so far, and one to choose its shortest form. docs/observer.md describes the forms.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;
  use work.step_pkg.all;
  use work.observer_format_pkg.all;
  use work.observer_pkg.all;

entity observer_encoder is
  port (
    clk_i      : in    std_ulogic;
    rst_i      : in    std_ulogic;
    valid_i    : in    std_ulogic;
    ready_o    : out   std_ulogic;
    kind_i     : in    kind_t;
    address_i  : in    word_t;
    detail_i   : in    detail_t;
    value_i    : in    word_t;
    cycle_i    : in    cycle_t;
    tx_data_o  : out   octet_t;
    tx_valid_o : out   std_ulogic;
    tx_ready_i : in    std_ulogic;
    idle_o     : out   std_ulogic
  );
end entity observer_encoder;

architecture rtl of observer_encoder is

  -- Addresses are in halfwords here.

  subtype page_t is natural range 30 downto PAGE_BITS;

  subtype place_t is natural range PAGE_BITS - 1 downto 0;

  subtype form_t is std_ulogic_vector(2 downto 0);

  function form (value : natural) return form_t is
  begin
    return octet(value)(form_t'range);
  end function form;

  function low_bytes (one : boolean; two : boolean) return std_ulogic_vector is
  begin
    return to_logic(not two) & to_logic(not two) & to_logic(not one) & '1';
  end function low_bytes;

  function place (address : std_ulogic_vector) return unsigned is
  begin
    return unsigned('0' & address(place_t));
  end function place;

  -- Whether a difference is at least -2 ** back, and less than that plus 2 ** bits.

  function lies_in (gap : unsigned; back : natural; bits : natural) return boolean is
  begin
    return (not gap(gap'high downto back)) = 0 or
           (gap(gap'high downto bits) = 0 and (not gap(bits - 1 downto back)) /= 0);
  end function lies_in;

  signal origin : std_ulogic_vector(30 downto 0);
  signal target : std_ulogic_vector(30 downto 0);

  -- The frame.
  signal opened      : std_ulogic                        := '0';
  signal frame       : unsigned(15 downto 0);
  signal epoch       : std_ulogic_vector(63 downto EPOCH_BITS);
  signal records     : natural range 0 to FRAME_RECORDS - 1;
  signal last_offset : unsigned(EPOCH_BITS - 1 downto 0) := (others => '0');
  signal last_target : std_ulogic_vector(30 downto 0)    := (others => '0');
  signal last_page   : std_ulogic_vector(page_t);
  signal last_callee : std_ulogic_vector(place_t); -- Of the last indirect call.
  signal depth       : unsigned(STACK_BITS - 1 downto 0) := (others => '0');
  signal stack_top   : std_ulogic_vector(place_t); -- A register, since the RAM is too slow.
  signal beneath     : std_ulogic_vector(place_t);

  -- What the first clock finds.
  signal measured     : std_ulogic                        := '0';
  signal kind         : kind_t                            := KIND_NONE;
  signal fits         : boolean; -- The open frame can take the record.
  signal delta        : unsigned(EPOCH_BITS - 1 downto 0) := (others => '0');
  signal distance     : unsigned(PAGE_BITS downto 0)      := (others => '0');
  signal reach        : unsigned(PAGE_BITS downto 0)      := (others => '0');
  signal named        : boolean; -- The filter names the target.
  signal calls        : boolean;
  signal same_callee  : boolean;
  signal origin_paged : boolean;
  signal target_paged : boolean;
  signal access_paged : boolean;
  signal comes_back   : boolean; -- To the top of the stack.

  -- What the second decides.
  signal direct       : boolean;
  signal returns      : boolean;
  signal near         : boolean;
  signal brief        : boolean;
  signal source       : form_t;
  signal aim          : form_t;
  signal shape        : std_ulogic_vector(1 downto 0);
  signal head         : octet_t;
  signal record_bytes : std_ulogic_vector(AT_DELTA - 1 downto 0);
  signal packet       : packet_t;
  signal closes       : std_ulogic;
  signal opens        : std_ulogic;
  signal sends        : std_ulogic;
  signal accepted     : std_ulogic;
  signal taken        : std_ulogic;
  signal push         : std_ulogic;
  signal measuring    : std_ulogic;
  signal moved        : unsigned(depth'range);

begin

  origin    <= value_i(30 downto 0);
  target    <= address_i(31 downto 1);
  measuring <= valid_i and not measured;

  measure : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      if measuring = '1' then
        kind         <= kind_i;
        fits         <= opened = '1' and cycle_i(epoch'range) = epoch;
        delta        <= unsigned(cycle_i(delta'range)) - last_offset;
        distance     <= not (place(last_target) + not place(origin)); -- Shares inverters with:
        reach        <= place(target) - place(origin);
        named        <= detail_i(FLAG_DIRECT) = '1' and detail_i(FLAG_ORIGIN + 1 downto 0) /= "00";
        calls        <= detail_i(FLAG_ORIGIN + 1) = '1';
        same_callee  <= target(place_t) = last_callee;
        origin_paged <= origin(page_t) = last_target(page_t);
        target_paged <= target(page_t) = origin(page_t);
        access_paged <= target(page_t) = last_page;
        comes_back   <= depth /= 0 and stack_top = target(place_t);
      end if;
    end if;
  end process measure;

  direct  <= named or (calls and same_callee and target_paged);
  returns <= kind = KIND_JUMP and not (named or calls) and target_paged and comes_back;
  near    <= target_paged and lies_in(reach, TARGET_BACK_BITS, 8);
  brief   <= origin_paged and (returns or direct or near) and
             lies_in(distance, DISTANCE_BACK_BITS, DISTANCE_BITS);

  source <= form(SOURCE_FAR) when not origin_paged else
            form(SOURCE_NEAR) when lies_in(distance, SOURCE_BACK_BITS, 8) else
            form(SOURCE_PAGE);
  aim    <= form(TARGET_STEP) when kind = KIND_STEP else
            form(TARGET_FETCH) when kind = KIND_FETCH else
            form(TARGET_DIRECT) when direct else
            form(TARGET_RETURN) when returns else
            form(TARGET_NEAR) when near else
            form(TARGET_PAGE) when target_paged else
            form(TARGET_FAR);
  shape  <= '0' & address_i(0) when detail_i(1 downto 0) = "00" else
            '1' & detail_i(1);

  choose_form : process (all) is
    variable value   : std_ulogic_vector(3 downto 0); -- Which bytes of each field are sent.
    variable address : std_ulogic_vector(3 downto 0);
    variable master  : std_ulogic;
    variable implied : boolean;
  begin
    master  := '0';
    implied := kind = KIND_JUMP and (direct or returns);
    if kind = KIND_JUMP or (near and (kind = KIND_STEP or kind = KIND_FETCH)) then
      head    <= octet(HEAD_JUMP) or ("00" & source & aim);
      value   := low_bytes(source = form(SOURCE_NEAR), origin_paged);
      address := low_bytes(near, target_paged) and to_logic(not implied);
      if kind = KIND_JUMP and brief then
        head  <= aim(1 downto 0) & std_ulogic_vector(distance(DISTANCE_BITS - 1 downto 0));
        value := "0000";
      end if;
    elsif is_code(kind) then
      head    <= octet(HEAD_WHOLE) or ("000000" & kind(1 downto 0));
      value   := "1111";
      address := "1111";
    elsif is_access(kind) and not is_open(kind) then
      master := to_logic(detail_i(5 downto 2) /= "0000");
      head   <= octet(HEAD_ACCESS) or
                ("000" & kind(0) & master & to_logic(not access_paged) & shape);
      for lane in value'range loop
        value(lane) := to_logic(shape = "11" or
                                (to_logic(lane >= 2) = address_i(1) and
                                 (shape(1) = '1' or to_logic(lane mod 2 = 1) = shape(0))));
      end loop;
      address := low_bytes(false, access_paged);
    elsif kind = KIND_LOST then
      head    <= octet(HEAD_LOST);
      value   := "1111";
      address := "0000";
    else
      head    <= octet(HEAD_OPEN) when is_open(kind) else octet(HEAD_END);
      value   := "0000";
      address := "0000";
    end if;
    record_bytes <= address & value & master & '1';
  end process choose_form;

  -- A record that does not fit opens a frame, and is then measured again. A tick only closes the
  -- frame, so in a silent epoch it leaves an empty one, which tells the time.
  sends  <= to_logic(fits and kind /= KIND_TICK);
  opens  <= to_logic(not fits);
  closes <= to_logic(kind = KIND_END or records = FRAME_RECORDS - 1) when sends = '1' else
            opened;
  taken  <= measured and accepted;
  push   <= taken and sends and to_logic(kind = KIND_JUMP and calls);
  moved  <= depth + ((depth'high downto 1 => to_logic(not calls)) & '1');

  packet <= (packet_t'high downto AT_SYNC => opens) & (AT_SYNC - 1 downto AT_CLOSE => closes) &
            (sends and (to_logic(delta(20 downto 14) /= 0) & to_logic(delta(20 downto 7) /= 0) &
                         '1' & record_bytes));

  follow_frame : process (clk_i) is
    variable length : unsigned(1 downto 0);
  begin
    if rising_edge(clk_i) then
      measured <= valid_i and not taken;
      if taken = '1' then
        opened <= opens or (opened and not closes);
        if opens = '1' then
          frame       <= frame + 1;
          epoch       <= cycle_i(epoch'range);
          records     <= 0;
          last_offset <= (others => '0');
          last_target <= (others => '0');
          last_page   <= (others => '0');
          last_callee <= (others => '0');
          depth       <= (others => '0');
        else
          records     <= (records + 1) mod FRAME_RECORDS;
          last_offset <= unsigned(cycle_i(last_offset'range));
          if is_code(kind) then
            last_target <= target;
          elsif is_access(kind) then
            last_page <= target(page_t);
          end if;
          if push = '1' and not named then
            last_callee <= target(place_t);
          end if;
          if returns or push = '1' then
            length    := detail_i(FLAG_ORIGIN) & not detail_i(FLAG_ORIGIN);
            depth     <= moved;
            stack_top <= std_ulogic_vector(unsigned(origin(place_t)) + length) when calls else
                         beneath;
          end if;
        end if;
      end if;

      if rst_i = '1' then
        measured <= '0';
        opened   <= '0';
        frame    <= (others => '1');
      end if;
    end if;
  end process follow_frame;

  stack : entity work.observer_ram
    generic map (
      ADDRESS_BITS => STACK_BITS,
      DATA_BITS    => PAGE_BITS
    )
    port map (
      write_clk_i     => clk_i,
      write_i         => push,
      write_address_i => std_ulogic_vector(moved),
      data_i          => stack_top,
      read_clk_i      => clk_i,
      read_i          => measuring,
      read_address_i  => std_ulogic_vector(depth),
      data_o          => beneath
    );

  output_stage : entity work.observer_sender
    port map (
      clk_i      => clk_i,
      rst_i      => rst_i,
      valid_i    => measured,
      ready_o    => accepted,
      packet_i   => packet,
      head_i     => head,
      master_i   => detail_i(5 downto 2),
      value_i    => value_i,
      address_i  => target,
      delta_i    => std_ulogic_vector(delta),
      frame_i    => std_ulogic_vector(frame),
      epoch_i    => epoch,
      tx_data_o  => tx_data_o,
      tx_valid_o => tx_valid_o,
      tx_ready_i => tx_ready_i,
      idle_o     => idle_o
    );

  ready_o <= taken and not opens;

end architecture rtl;
